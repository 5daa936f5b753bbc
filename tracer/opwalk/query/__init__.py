"""Questions put to the stored graph. The CLI and the TUI both ask through here."""
