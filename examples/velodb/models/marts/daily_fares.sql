-- Each run replaces the partitions of the days that it selects, and makes those that are new.
{{ config(
    materialized='incremental',
    incremental_strategy='insert_overwrite',
    overwrite_partitions='*',
    partition_by="date_trunc(ride_date, 'day')",
) }}

select ride_date, sum(fare) as fares
from {{ ref('rides') }}
{% if is_incremental() %}
where ride_date >= (select max(ride_date) from {{ this }})
{% endif %}
group by ride_date
