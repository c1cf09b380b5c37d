-- Which functions take a different share of their program's time from one build to the next,
-- over all hosts? Make the table with `cperf export recordings/ -o fleet.parquet`, and run
-- `duckdb < fleet.sql`. Shares of a build don't depend on how many hosts run it, or for how long.
WITH by_build AS (
    SELECT
        event, "binary", build_id, function,
        count(DISTINCT host) AS hosts,
        count(*) AS samples,
        sum(period) / sum(sum(period)) OVER (PARTITION BY event, "binary", build_id) AS share
    FROM 'fleet.parquet'
    WHERE build_id IS NOT NULL
    GROUP BY event, "binary", build_id, function
)
SELECT
    event, "binary", function, build_id, hosts, samples,
    round(100 * share, 1) AS percent,
    round(100 * (max(share) OVER builds - min(share) OVER builds), 1) AS spread
FROM by_build
WINDOW builds AS (PARTITION BY event, "binary", function)
ORDER BY spread DESC, "binary", function, percent DESC
LIMIT 20;
