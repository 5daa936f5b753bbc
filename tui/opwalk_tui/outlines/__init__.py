"""Answers as rows that unfold. Nothing here knows of widgets; all of it runs on the query thread."""
