-- ref() gives another model's name in the warehouse, and has that model built first.
select id, wood
from {{ ref('my_first_dbt_model') }}
where id = 1
