select * from {{ ref('loans') }} where due_on < lent_on
