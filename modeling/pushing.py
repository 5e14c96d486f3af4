"""`model.push_to_hub`."""


class PushesWhole:
    pass
