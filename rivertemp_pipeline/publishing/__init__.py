"""The report, frozen releases and their audit."""
