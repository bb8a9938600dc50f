"""The paper's 64 items, by section. A file's first line names its items."""
