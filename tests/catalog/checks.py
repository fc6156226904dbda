def prompt(name, text=None, **more):
    return {"name": name, "template": text or f"stored {name}", **more}


def including(name, other):
    return {"name": name, "messages": [{"include": other}]}


def names(bridge, **filters):
    return [listed.name for listed in bridge.list_prompts(**filters)]
