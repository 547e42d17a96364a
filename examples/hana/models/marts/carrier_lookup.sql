{{ config(
    materialized='table', table_type='row', unique_key='vehicle', unique_as_primary=true,
    indexes=[{'columns': ['carrier'], 'type': 'CPBTREE'}, {'columns': ['carrier_key'], 'type': 'BTREE', 'unique': true}]
) }}

select vehicle, carrier, cast({{ dbt.hash('vehicle') }} as nvarchar(32)) as carrier_key
from {{ source('CRM', 'carriers') }}
