# Loads every study in ./assets, or those that RIVERTEMP_STUDIES names.
load_from:
  - python_module:
      module_name: rivertemp_pipeline.defs.definitions
      location_name: rivertemp
