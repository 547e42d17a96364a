-- A table with a contract, in LIST partitions.
{{ config(
    materialized='table',
    partition_by='district',
    partition_type='list',
    partition_by_init=['PARTITION p_north VALUES IN ("north")', 'PARTITION p_south VALUES IN ("south")'],
    buckets='auto',
) }}

select district, sum(docks) as docks, {{ dbt.listagg('name', "'; '", 'order by name') }} as stations
from {{ ref('stations') }}
group by district
