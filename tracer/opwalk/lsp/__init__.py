"""The language server. It holds no analysis: every answer comes from opwalk.api."""
