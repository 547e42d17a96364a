{{ config(logical_partition_key='ride_year, ride_month') }}
{% set first_day = ds().sub_months(2).start_of_month() %}
select
    cast(extract(year from ride_date) as integer) as ride_year,
    cast(extract(month from ride_date) as integer) as ride_month,
    count(*) as rides,
    '{{ format_date(first_day, "%Y%m%d") }}'::text as counted_since
from {{ ref('rides') }}
where ride_date >= {{ first_day.to_sql() }}
group by 1, 2
