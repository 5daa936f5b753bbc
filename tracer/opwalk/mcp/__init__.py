"""The server for coding agents. It holds no analysis: every answer comes from opwalk.api."""
