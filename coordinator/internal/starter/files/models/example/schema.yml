models:
  - name: my_first_dbt_model
    description: One row for each kind of wood.
    columns:
      - name: id
        description: Tells the rows apart.
        data_tests:
          - unique
          - not_null

  - name: my_second_dbt_model
    description: The first kind of wood alone.
    columns:
      - name: id
        description: Tells the rows apart.
        data_tests:
          - unique
          - not_null
