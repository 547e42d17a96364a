{{ config(file_format='csv', write_options={'float_precision': 1}) }}

select * from {{ ref('daily') }} order by name, day
