"""The daily forecast: made from the stored fits and the newest days, kept unchanged, and scored."""
