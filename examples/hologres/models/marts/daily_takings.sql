{{ config(materialized='logical_partition_table', logical_partition_key='ride_date', incremental_partition_key='ride_date') }}
select ride_date, dock_id, cast(sum(fare) as numeric(12,2)) as takings, array_agg(ride_id order by ride_id) as ride_ids
from {{ ref('rides') }}
{# Each day in the result is replaced whole, so the last one loaded is taken again. #}
{% if is_incremental() %}where ride_date >= (select max(ride_date) from {{ this }}){% endif %}
group by ride_date, dock_id
