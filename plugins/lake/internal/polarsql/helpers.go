package polarsql

import (
	"strings"

	"tenon/plugins/duckfamily"
)

// A helper tests `typeof`, which DuckDB settles when it plans, so that only one
// branch is left to run. Typed overloads would be shorter, but fail on an
// aggregate, a window or an outer query's column.
const (
	isFloat   = "typeof(x) in ('DOUBLE', 'FLOAT')"
	isDecimal = "starts_with(typeof(x), 'DECIMAL') and not ends_with(typeof(x), ']')"

	textBranches = `
  when typeof(x) in ('TIMESTAMP', 'TIMESTAMP_S') then strftime(x::timestamp, '%Y-%m-%d %H:%M:%S.%f')
  when typeof(x) = 'TIMESTAMP WITH TIME ZONE' then strftime(make_timestamp(epoch_us(x::timestamptz)), '%Y-%m-%d %H:%M:%S.%f+00:00')
  when typeof(x) = 'TIMESTAMP_NS' then strftime(x::timestamp_ns, '%Y-%m-%d %H:%M:%S.%n')
  when typeof(x) = 'TIMESTAMP_MS' then strftime(x::timestamp, '%Y-%m-%d %H:%M:%S.%g')
  when ` + isFloat + ` then replace(replace(regexp_replace(x::varchar, '^(-?)(\d)\.?(\d*)e-05$', '\10.0000\2\3'), 'e-0', 'e-'), 'nan', 'NaN')
  else x::varchar end`

	integer = `(x) as case
  when ` + isFloat + ` then CAST(trunc(x::double) as bigint)
  when ` + isDecimal + ` then CAST(trunc(CAST(x as decimal(38,18))) as bigint)
  when typeof(x) = 'VARCHAR' then case when regexp_full_match(x::varchar, '[-+]?\d+') or x is null then CAST(x as bigint) else REFUSE end
  when typeof(x) = 'DATE' then x::date - date '1970-01-01'
  when typeof(x) in ('TIMESTAMP', 'TIMESTAMP WITH TIME ZONE') then epoch_us(x::timestamptz)
  else CAST(x as bigint) end`

	// decimal rounds a tie to the even digit. half is half of the last place, and scale its inverse.
	decimal = `(x, model, scale, half) as case
  when ` + isFloat + ` and abs(x::double * scale) % 2 = 0.5 then CONVERT(trunc(x::double * scale) / scale, model)
  when (` + isDecimal + ` or typeof(x) = 'VARCHAR') and abs(try_cast(x as decimal(38,18))) % (4 * half) = half
    then CONVERT(x::decimal(38,18) - sign(x::decimal(38,18)) * half, model)
  else CONVERT(x, model) end`
)

var (
	strict  = strings.NewReplacer("CONVERT", "cast_to_type", "REFUSE", `error('cannot cast "' || x::varchar || '" to an integer')`)
	lenient = strings.NewReplacer("CAST", "try_cast", "REFUSE", "null")
)

var helpers = map[string]string{
	"polars_text": "(x) as case" + textBranches,
	"polars_piece": `(x) as case
  when ends_with(typeof(x), ']') or typeof(x) = 'BLOB' then error('|| and concat join text; join lists with list_concat')` + textBranches,
	"polars_integer":     strict.Replace(integer),
	"polars_try_integer": lenient.Replace(integer),
	"polars_decimal":     strict.Replace(decimal),
	"polars_try_decimal": `(x, model, scale, half) as list_transform([x], lambda x: try(polars_decimal(x, model, scale, half)))[1]`,
	"polars_round": `(x, places) as case
  when ` + isFloat + ` and abs(x::double * pow(10, places)) % 2 = 0.5
    then cast_to_type(trunc(x::double * pow(10, places)) / pow(10, places), round(x, places))
  else round(x, places) end`,
	"polars_substr": `(x, start) as substr(x, greatest(start, start - start + 1)),
  (x, start, length) as substr(x, greatest(start, 1), case when start + length < 1 then 0 else length + least(start - 1, start - start) end)`,
	"polars_shift":     "(x date, span interval) as (x + span)::date, (x, span) as x + span",
	"polars_strftime":  `(x, format) as regexp_replace(strftime(x, format), '\x01(?:\.000000|(\.\d{3})000|(\.\d{6}))\x01', '\1\2', 'g')`,
	"polars_timestamp": "(x) as x::timestamp",
	"polars_now":       "() as now()::timestamp",
	"polars_initcap": `(x) as array_to_string(list_transform(regexp_extract_all(x, '\pL+|\PL+'),
  lambda piece: upper(piece[1]) || lower(piece[2:])), '')`,
	"polars_regexp_like": "(x, pattern) as regexp_matches(x, pattern), (x, pattern, flags) as regexp_matches(x, '(?' || flags || ')' || pattern)",
	"polars_div":         "(x, y) as trunc(x // y)::bigint",
	"polars_log1p":       "(x) as ln(1 + x)",
	"~@":                 "(x, pattern) as regexp_matches(x, pattern)",
	"!~@":                "(x, pattern) as not regexp_matches(x, pattern)",
	"~*":                 "(x, pattern) as regexp_matches(x, pattern, 'i')",
	"!~*":                "(x, pattern) as not regexp_matches(x, pattern, 'i')",
}

// Define gives the statements that make a helper for one connection.
func Define(helper string) string {
	definition := "create or replace temporary macro " + duckfamily.Quote(helper) + helpers[helper]
	if helper == "polars_try_decimal" {
		return Define("polars_decimal") + ";\n" + definition
	}
	return definition
}
