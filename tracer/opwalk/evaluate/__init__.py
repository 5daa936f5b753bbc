"""Walks a described call through the source, and finds each condition true, false or unknown.

    if (dim_size <= 1024) small(x);     dim_size   small      large
    else large(x);                      512        certain    dropped
                                        unknown    shown      shown

Nothing is executed: a tensor is a description with no data. Whatever is not understood is unknown, and an
unknown condition runs both sides and keeps only what they agree on.
"""
