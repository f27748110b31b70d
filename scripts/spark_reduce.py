"""`tg-reduce DUMP... | tg-fp` on Spark, for archives whose traces straddle files.

Usage: spark-submit spark_reduce.py OUT_FOLDER PARTITIONS DUMP...
Every executor needs the binaries on its PATH, and the dumps at the same paths.
"""

import shlex
import sys
import zlib

from pyspark import SparkContext


def piped(script: str) -> str:
    # Exit 2 is damage, which travels on as a gap row. Any other failure must fail the job.
    return f"bash -o pipefail -c {shlex.quote(f'{script} || [ $? = 2 ]')}"


def trace_of(line: str) -> int:
    return zlib.crc32(line.split('"', 4)[3].encode())


def main(out: str, partitions: int, dumps: list[str]) -> None:
    with SparkContext(appName="tracegate") as spark:
        files = spark.parallelize(dumps, partitions)
        staged = files.pipe(piped('mapfile -t dumps; tg-reduce -q --stage /dev/null "${dumps[@]}"'), checkCode=True)
        grouped = staged.map(lambda line: (line, None)).repartitionAndSortWithinPartitions(partitions, trace_of).keys()
        grouped.pipe(piped("tg-reduce -q | tg-fp"), checkCode=True).saveAsTextFile(out)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
