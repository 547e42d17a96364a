sources:
  - name: stations
    database: landing
    tables:
      - name: readings
        external: {location: readings/*.csv}
        config:
          file_format: csv
          read_options: {separator: ";", decimal_comma: true, null_values: n/a, try_parse_dates: true}

models:
  - name: readings
    description: One row for each time that a station reported.
    columns:
      - name: station
        description: The station's code.
        data_tests:
          - relationships: {arguments: {to: ref('stations'), field: code}}
