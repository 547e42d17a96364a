models:
  - name: rides
    description: One row for each ride.
    columns:
      - name: ride_id
        data_tests: [unique, not_null]
      - name: station_id
        description: Where it began.
        data_tests:
          - relationships:
              arguments: {to: ref('stations'), field: station_id}

  - name: station_traffic
    description: Rides from each station.
    config:
      persist_docs: {relation: true, columns: true}
    columns:
      - name: rides
        description: How many began there.

  - name: district_docks
    description: Each district's docks.
    config:
      contract: {enforced: true}
    columns:
      - name: district
        data_type: varchar(20)
        constraints: [{type: not_null}, {type: unique}]
        data_tests:
          - accepted_values:
              arguments: {values: [north, south]}
              config: {store_failures: true}
      - name: docks
        data_type: int
        description: Places for a bike, whether "free" or not.
        constraints: [{type: check, expression: docks > 0}]
      - name: stations
        data_type: string

unit_tests:
  - name: counts_the_minutes_that_begin
    model: rides
    given:
      - input: ref('raw_rides')
        rows:
          - {ride_id: 1, bike: "it's", started_at: "2024-03-01 08:10:59", ended_at: "2024-03-01 08:11:01"}
    expect:
      rows:
        - {ride_id: 1, bike: "it's", ride_date: "2024-03-01", minutes: 1}
