"""A column of opinions in Spark: spark-submit spark_opinions.py reviews.parquet out [MODEL]

Every worker needs absahub, and the model's encoder in its Hugging Face cache or within reach.
"""

import sys
from collections.abc import Iterator

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import pandas_udf

SPANS = "array<struct<start: long, end: long, text: string>>"
OPINIONS = f"array<struct<target: {SPANS}, expression: {SPANS}, polarity: string, score: double>>"


def with_opinions(reviews: DataFrame, model: str = "ready") -> DataFrame:
    def find_opinions(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        import absahub

        read = absahub.pipeline(model)  # once for each partition, so make them large
        for texts in batches:
            yield pd.Series(read(texts.fillna("").tolist()))

    return reviews.withColumn("opinions", pandas_udf(find_opinions, OPINIONS)("text"))


if __name__ == "__main__":
    source, output, *model = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    with_opinions(spark.read.parquet(source), *model).write.parquet(output)
