# Every default.
hosts:
  - truenas: {url: nas.example, apiKeyFile: truenas.key}
omni: {endpoint: "https://omni.example", serviceAccountKeyFile: omni-reader.key}
