resources: [configmaps]
required: [team]
defaults:
  tier: standard
