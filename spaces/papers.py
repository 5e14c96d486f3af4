"""The title of the paper that a method cites, and where to read it."""

import re
from urllib.parse import urlencode

# By the start of a method's `paper`.
TITLES = {
    "Bai, Liu and Zhang 2021": "Investigating Typed Syntactic Dependencies for Targeted Sentiment "
    "Classification Using Graph Attention Neural Network",
    "Barnes, Kurtz, Oepen et al., ACL 2021": "Structured Sentiment Analysis as Dependency Graph "
    "Parsing",
    "Chen, Qian, ACL 2020": "Relation-Aware Collaborative Learning for Unified Aspect-Based "
    "Sentiment Analysis",
    "Chen, Sun, Bing and Yang 2017": "Recurrent Attention Network on Memory for Aspect Sentiment "
    "Analysis",
    "Fan, Feng and Zhao 2018": "Multi-grained Attention Network for Aspect-Level Sentiment "
    "Classification",
    "Huang, Ou and Carley 2018": "Aspect Level Sentiment Classification with "
    "Attention-over-Attention Neural Networks",
    "Jiang, Chen, Xu, Ao and Yang 2019": "A Challenge Dataset and Effective Models for "
    "Aspect-Based Sentiment Analysis",
    "Li, Bing, Lam and Shi 2018": "Transformation Networks for Target-Oriented Sentiment "
    "Classification",
    "Li, Chen, Feng, Ma, Wang and Hovy 2021": "Dual Graph Convolutional Networks for Aspect-based "
    "Sentiment Analysis",
    "Liu, Zhang, Zeng et al. 2018": "Content Attention Model for Aspect Based Sentiment Analysis",
    "Ma, Li, Zhang and Wang 2017": "Interactive Attention Networks for Aspect-Level Sentiment "
    "Classification",
    "Peng, Li, Zhao 2021": "Sparse Fuzzy Attention for Structured Sentiment Analysis",
    "Song, Wang, Jiang et al. 2019": "Attentional Encoder Network for Targeted Sentiment "
    "Classification",
    "Tang, Qin and Liu 2016": "Aspect Level Sentiment Classification with Deep Memory Network",
    "Tang, Qin, Feng and Liu 2016": "Effective LSTMs for Target-Dependent Sentiment Classification",
    "Wang, Huang, Zhu and Zhao 2016": "Attention-based LSTM for Aspect-level Sentiment "
    "Classification",
    "Wang, Shen, Yang, Quan and Wang 2020": "Relational Graph Attention Network for Aspect-based "
    "Sentiment Analysis",
    "Xue and Li 2018": "Aspect Based Sentiment Analysis with Gated Convolutional Networks",
    "Zeng, Yang et al. 2019": "LCF: A Local Context Focus Mechanism for Aspect-Based Sentiment "
    "Classification",
    "Zhang, Li and Song 2019": "Aspect-based Sentiment Classification with Aspect-specific Graph "
    "Convolutional Networks",
    "Zheng and Xia 2018": "Left-Center-Right Separated Neural Network for Aspect-based Sentiment "
    "Analysis with Rotatory Attention",
    "Zhou et al. 2019": "Deep Learning for Aspect-Level Sentiment Classification: Survey, Vision, "
    "and Challenges",
}


def paper_title(citation: str) -> str | None:
    return next((title for start, title in TITLES.items() if citation.startswith(start)), None)


def paper_link(citation: str) -> tuple[str, str] | None:
    """A label and an address: the arXiv page that is cited, or else a search for the title."""
    if arxiv := re.search(r"arXiv[ :](\d{4}\.\d{4,5})", citation):
        return "Read it on arXiv", f"https://arxiv.org/abs/{arxiv[1]}"
    if title := paper_title(citation):
        query = urlencode({"q": f'"{title}"'})
        return "Find it on Google Scholar", f"https://scholar.google.com/scholar?{query}"
    return None
