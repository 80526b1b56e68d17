"""Write feed.schema.json from the feed's own definition."""

from pathlib import Path

from rivertemp_pipeline.publishing.feed import json_schema

if __name__ == "__main__":
    Path(__file__).with_name("feed.schema.json").write_text(json_schema(), encoding="utf-8")
