-- Prints an SVG with a row for each figure of build/bench/*.csv that has a speed to reach.
CREATE TEMP TABLE figures (
    what text, variant text, value numeric, unit text, speed numeric, wal numeric, bar text, verdict text, id serial);
\copy figures (what, variant, value, unit, speed, wal, bar, verdict) FROM pstdin (FORMAT csv)

-- The scale is logarithmic, with 1× at x = 560, so that half and twice as fast are equally far from it.
CREATE FUNCTION pg_temp.x(speed numeric) RETURNS numeric
LANGUAGE sql AS 'SELECT round(560 + 75 * log(2, least(greatest(speed, 0.18), 12)))';

WITH rows AS (
    SELECT replace(replace(concat_ws(': ', what, nullif(variant, 'gate_admit')), '&', '&amp;'), '<', '&lt;') AS label,
           speed, pg_temp.x(speed) AS x,
           50 + 18 * row_number() OVER (ORDER BY id) AS y
    FROM figures WHERE speed IS NOT NULL AND bar IS NOT NULL
), size AS (
    SELECT max(y) + 24 AS height FROM rows
)
SELECT concat_ws(E'\n',
    format('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 %s" font-family="sans-serif" font-size="12">', height),
    '<title>gatecheck''s speed, as a multiple of each baseline''s</title>',
    '<rect width="100%" height="100%" fill="white"/>',
    '<text x="10" y="22" font-size="14">Times as fast as the baseline.</text>',
    (SELECT string_agg(format('<path d="M%1$s 56V%2$s" stroke="#ccc"/><text x="%1$s" y="50" text-anchor="middle">%3$s×</text>',
                              pg_temp.x(tick), height - 10, tick), E'\n')
     FROM unnest('{0.25, 0.5, 1, 2, 4, 8}'::numeric[]) tick),
    (SELECT string_agg(format(
                '<text x="370" y="%1$s" dy="4" text-anchor="end">%2$s</text>'
                '<path d="M560 %1$sH%3$s" stroke="#336791" stroke-width="12"/>'
                '<text x="890" y="%1$s" dy="4" text-anchor="end">%4$s×</text>',
                y, label, x, speed), E'\n' ORDER BY y)
     FROM rows),
    '</svg>')
FROM size;
