-- A duplicate-key table. The key's columns are moved to the front.
{{ config(
    materialized='table',
    duplicate_key=['ride_date', 'ride_id'],
    partition_by='ride_date',
    partition_type='RANGE',
    partition_by_init=[
        'PARTITION p_early VALUES LESS THAN ("2024-03-01")',
        'FROM ("2024-03-01") TO ("2024-06-01") INTERVAL 1 MONTH',
    ],
    distributed_by='ride_id',
    buckets='4',
    replication_num=1,
    properties={'compression': 'zstd'},
) }}

select ride_id, bike, station_id, ride_date, minutes, fare from {{ ref('rides') }}
