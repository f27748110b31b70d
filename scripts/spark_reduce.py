"""`tg-reduce DUMP... | tg-fp` on Spark, for archives whose traces straddle files.

Usage: spark-submit spark_reduce.py OUT_FOLDER PARTITIONS DUMP...
Every executor needs the binaries and the dumps at the same paths as the driver.
"""

import os
import shlex
import sys
import zlib

from pyspark import RDD, SparkContext


def piped(lines: RDD, script: str) -> RDD:
    # Exit 2 is damage, which travels on as a gap row. Any other failure must fail the job.
    command = shlex.join(["bash", "-o", "pipefail", "-c", f"{script} || [ $? = 2 ]"])
    # Spark starts the command with an empty environment.
    return lines.pipe(command, env={"PATH": os.environ["PATH"]}, checkCode=True)


def trace_of(line: str) -> int:
    return zlib.crc32(line.split('"', 4)[3].encode())


def main(out: str, partitions: int, dumps: list[str]) -> None:
    with SparkContext(appName="tracegate") as spark:
        files = spark.parallelize(dumps, partitions)
        staged = piped(files, 'mapfile -t dumps; tg-reduce -q --stage /dev/null "${dumps[@]}"')
        grouped = staged.map(lambda line: (line, None)).repartitionAndSortWithinPartitions(partitions, trace_of).keys()
        piped(grouped, "tg-reduce -q | tg-fp").saveAsTextFile(out)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
