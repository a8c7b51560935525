from rejoinder.ranking.smart_reply.train import SmartReplyLearner  # noqa: F401  # MOVED
