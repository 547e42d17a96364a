models:
  - name: known_deliveries
    description: Each delivery's latest report.
    columns:
      - name: delivery_id
        description: The depot's number for it.
        data_tests: [unique, not_null]
      - name: vehicle
        data_tests:
          - accepted_values: {arguments: {values: [train, van, lorry, barge]}}

  - name: vehicle_totals
    config:
      contract: {enforced: true}
    constraints:
      - {type: primary_key, name: one_row_a_vehicle, columns: [vehicle]}
    columns:
      - {name: vehicle, data_type: NVARCHAR(40), constraints: [{type: not_null}]}
      - {name: deliveries, data_type: INTEGER, constraints: [{type: check, expression: deliveries > 0}]}
      - {name: weight_kg, data_type: "DECIMAL(12,2)"}

  - name: road_reports
    columns:
      - name: vehicle
        data_tests:
          - relationships: {arguments: {to: ref('carrier_lookup'), field: vehicle}}

unit_tests:
  - name: reports_pass_through
    model: known_deliveries
    given:
      - input: ref('latest_reports')
        format: sql
        rows: select 7 as delivery_id, 'van' as vehicle
    expect:
      rows: [{delivery_id: 7, vehicle: van}]

  - name: vehicles_add_up
    model: vehicle_totals
    given:
      - input: ref('known_deliveries')
        rows: [{vehicle: van, weight_kg: 1.5}, {vehicle: van, weight_kg: 2}, {weight_kg: 9}]
    expect:
      rows: [{vehicle: van, deliveries: 2, weight_kg: 3.5}]
