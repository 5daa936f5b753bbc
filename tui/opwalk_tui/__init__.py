"""The terminal explorer. It holds no analysis: every answer comes from opwalk.api.

outlines (an answer as rows that unfold) → panes (draw rows, source and details) → screens → app
"""
