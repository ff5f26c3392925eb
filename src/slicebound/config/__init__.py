"""The config: one set of pydantic models behind validation, the JSON schema and the manual."""
