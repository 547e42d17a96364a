select products.name, products.category, totals.units, totals.revenue
from {{ ref('products') }} as products
join {{ ref('sales_by_product') }} as totals using (product_code)
order by totals.revenue desc
