{{ config(materialized='view') }}

select stations.name, day, min(celsius) as low, max(celsius) as high, sum(rain_mm) as rain_mm
from {{ ref('readings') }}
join {{ ref('stations') }} on stations.code = readings.station
group by stations.name, day
