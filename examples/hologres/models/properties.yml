models:
  - name: open_docks
    description: The docks that take riders on the day of the run.
    config:
      contract: {enforced: true}
    columns:
      - name: dock_id
        data_type: integer
        constraints: [{type: primary_key}]
      - name: name
        description: The name on the dock's sign.
        data_type: text
        constraints: [{type: not_null}, {type: unique}]
      - name: district
        data_type: text

  - name: ride_facts
    config:
      contract: {enforced: true}
    columns:
      - name: ride_id
        data_type: integer
        constraints: [{type: primary_key}]
      - name: dock_id
        data_type: integer
        constraints: [{type: foreign_key, to: ref('open_docks'), to_columns: [dock_id]}]
      - {name: ride_date, data_type: date}
      - {name: started_at, data_type: timestamp}
      - {name: fare, data_type: "numeric(8,2)"}
      - {name: length, data_type: text}

  - name: riders
    columns:
      - name: rider_id
        data_tests: [unique, not_null]

  - name: live_lengths
    description: Rides by length, at most five minutes behind.

unit_tests:
  - name: half_an_hour_is_short
    model: ride_facts
    given:
      - input: ref('rides')
        rows:
          - {ride_id: 1, minutes: 30}
          - {ride_id: 2, minutes: 31}
      - input: ref('open_docks')
        rows: []
    expect:
      rows:
        - {ride_id: 1, length: short}
        - {ride_id: 2, length: long}
