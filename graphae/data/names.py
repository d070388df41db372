"""What people call their columns. Names are compared as `plain` spells them."""

import re
from functools import lru_cache


def _words(text: str) -> list[str]:
    return text.split()


ENDPOINTS = [
    tuple(pair.split("/"))
    for pair in _words(
        "source/target src/dst src/dest src/tgt src/trg source/destination source/dest source/sink from/to"
        " origin/destination origin/dest citing/cited head/tail subject/object parent/child start/end u/v i/j"
        " sender/receiver sender/recipient follower/followee follower/followed follower/following"
        " truster/trustee caller/callee bait/prey left/right row/col row/column a/b"
    )
]
WEIGHT = _words("weight weights edgeweight w combinedscore strength rating score count value frequency freq confidence")
TIME = _words("time timestamp date datetime year ts createdat created unixtime")
EDGE_TYPE = _words("edgetype relation relationship relationtype predicate interaction type")
REFERENCES = _words("references citedreferences referencedworks refs cr")
ID = _words("id nodeid node vertex vertexid key eid ut doi pmid uid uuid sharedname name")
NODE_TYPE = _words("bipartite nodetype type side mode")
LABEL = _words("label labels class classes y target groundtruth gt truth community cluster club")
SPLIT = _words("split fold mask trainmask valmask validmask testmask")
ROW_NUMBER = _words("index idx row rownumber rownum rowid rowname no nr unnamed0")

# A header that names two different kinds of thing, such as user and item, makes a graph bipartite.
_KINDS = {
    "person": "user customer client buyer reader viewer listener member student author actor person patient",
    "item": "item product movie film book song track article paper business venue course event recipe game",
    "drug": "drug compound chemical",
    "gene": "gene protein",
    "disease": "disease phenotype",
    "term": "tag term word keyword skill",
    "document": "document doc",
}
KIND_OF = {noun: kind for kind, nouns in _KINDS.items() for noun in _words(nouns)}
_OTHER_HEADINGS = _words(
    "title abstract text description category topic group friend neighbor neighbour page company city country"
    " account employee manager airport station entity interactor partner feature age gender"
)
_HEADINGS = {
    *(name for pair in ENDPOINTS for name in pair),
    *WEIGHT + TIME + EDGE_TYPE + REFERENCES + ID + NODE_TYPE + LABEL + ROW_NUMBER + _OTHER_HEADINGS,
    *KIND_OF,
}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """The name without what only says that it holds ids: `FromNodeId` is `from`."""
    return re.sub(r"(?<=.)(node|vertex|paper|user)?(id|name|idx|index)?$", "", plain(name), count=1)


def is_heading(cell: str) -> bool:
    """Whether a cell is a usual column name. Single letters are as often ids."""
    return len(cell) > 1 and (stem(cell) in _HEADINGS or words_of(cell)[-1:] == ["id"])


def is_edge_header(cells: list[str]) -> bool:
    ends = named_endpoints(cells) or two_kinds(cells[:2])
    return ends is not None and all(len(cells[end]) > 1 for end in ends)


def is_unmistakable_header(cells: list[str]) -> bool:
    """Unlike head,tail, which may be an edge between two words."""
    ends = named_endpoints(cells)
    return ends is not None and stem(cells[ends[0]]) in ("source", "src", "from")


def named_endpoints(names: list[str]) -> tuple[int, int] | None:
    """The positions of a usual pair of names for an edge's ends, such as source and target."""
    plains = list(map(plain, names))
    for spellings in (plains, [name.removesuffix("id") for name in plains], list(map(stem, names))):
        for start, end in ENDPOINTS:
            if start in spellings and end in spellings:
                return spellings.index(start), spellings.index(end)
    return None


def numbered_endpoints(names: list[str]) -> tuple[int, int] | None:
    """The positions of two names such as protein1 and protein2, or gene_a and gene_b."""
    spellings = list(map(plain, names))
    for position, name in enumerate(spellings):
        for first, second in ("12", "ab"):
            if len(name) > 2 and name.endswith(first) and name[:-1] + second in spellings:
                return position, spellings.index(name[:-1] + second)
    return None


def two_kinds(names: list[str]) -> tuple[int, int] | None:
    """The positions of two adjacent names for different kinds of thing, in the order of `_KINDS`."""
    kinds = [KIND_OF.get(stem(name)) for name in names]
    found = [kinds.index(kind) for kind in _KINDS if kind in kinds]
    return (found[0], found[1]) if len(found) > 1 and abs(found[0] - found[1]) == 1 else None
