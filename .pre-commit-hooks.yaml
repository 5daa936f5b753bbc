- id: opwalk-check
  name: opwalk check
  description: Fail when a dispatch path does not resolve.
  entry: opwalk check
  # Set `args: []` to take the trees from opwalk.toml instead.
  args: [--src, .]
  language: python
  pass_filenames: false
  files: \.(h|hh|hpp|cuh|inl|inc|cc|cpp|cxx|cu|hip|mm|py|yaml|toml)$|baseline\.json$
