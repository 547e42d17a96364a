name: PROJECT_NAME
version: 1.0.0

# The entry of profiles.yml that says which warehouse to use.
profile: PROFILE_NAME

# What `tenon clean` deletes.
clean-targets:
  - target
  - dbt_packages

# Settings for models, by folder. A model's own config() outranks them.
models:
  PROJECT_NAME:
    example:
      +materialized: view
