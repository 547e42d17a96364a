{{ config(materialized='incremental', unique_key=['station', 'taken_at'], partition_by='day') }}

select *, cast(taken_at as date) as day
from {{ source('stations', 'readings') }}
where cast(taken_at as date) <= date '{{ var("through") }}'
{% if is_incremental() %}
  and taken_at >= (select max(day) from {{ this }})
{% endif %}
