-- With no unique_key, new rows are appended.
{{ config(materialized='incremental') }}

select ride_id, {{ dbt.concat(['bike', "' from '", 'station_id']) }} as entry
from {{ ref('rides') }}
{% if is_incremental() %}
where ride_id > (select max(ride_id) from {{ this }})
{% endif %}
