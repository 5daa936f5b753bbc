- id: opwalk-check
  name: opwalk check
  description: Fail when a dispatch path does not resolve.
  entry: opwalk check
  # Set `args: []` to take the trees from opwalk.toml instead.
  args: [--src, .]
  language: python
  pass_filenames: false
  # A commit that only deletes a file matches no pattern, and may break a registration.
  always_run: true
