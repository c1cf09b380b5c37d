"""The tree of calls for one event: from the roots down, or from a function up or down."""

from __future__ import annotations

from cperf.model.call_paths import callees_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from cperf.model.call_paths import CallPath, CallPaths, Step

    #: A path, its samples and its period.
    Weighed = tuple[CallPath, int, int]


class Node:
    """The paths that go through a step. With no step, it stands for `others` that aren't shown."""

    def __init__(
        self, step: Step | None, depth: int, paths: list[Weighed], others: int = 0
    ) -> None:
        self.step = step
        self.depth = depth
        self.paths = paths
        self.others = others
        self.samples = sum([samples for _, samples, _ in paths])
        self.period = sum([period for _, _, period in paths])
        self.own = 0  #: The period of the samples that were taken in the step itself.
        self.is_first = self.is_last = True  #: Among its siblings.


class CallTree:
    """`steps` are one function's copies, which are the root; with none, the tree has all paths.

    An inverted tree leads to callers. Nodes come in preorder, the hottest sibling first. Each node
    has at most `top` children, each with at least `least` of the whole tree's period.
    """

    def __init__(
        self, calls: CallPaths, event: str, steps: Sequence[Step], *, inverted: bool
    ) -> None:
        self._steps, self._root = set(steps), steps[0] if steps else None
        self._inverted = inverted
        self._paths: list[Weighed] = []
        for path, samples, period in zip(calls.paths, calls.samples, calls.period, strict=True):
            if event in samples and not (steps and self._steps.isdisjoint(path)):
                path = path[::-1] if inverted else path
                start = (
                    next((n for n, step in enumerate(path) if step in self._steps)) if steps else 0
                )
                self._paths.append((path[start:], samples[event], period.get(event, 0)))
        self._period = sum([period for _, _, period in self._paths])

    def first_level(self, top: int | None, least: float) -> list[Node]:
        """The root and all its neighbours, at any level of a recursion."""
        root = Node(self._root, 0, self._paths)
        nodes = self._children(self._paths, 1, lambda p: callees_in(p, self._steps), top, least)
        if not self._inverted:
            root.own = sum([n for path, _, n in root.paths if path[-1] in self._steps])
            for node in nodes:
                node.own = sum(
                    [n for p, _, n in node.paths if p[-1] is node.step and p[-2] in self._steps]
                )
        return [root, *nodes]

    def whole(self, top: int | None, least: float) -> list[Node]:
        def children(paths: list[Weighed], depth: int) -> list[Node]:
            return self._children(paths, depth, lambda path: path[depth : depth + 1], top, least)

        nodes = []
        pending = (
            [Node(self._root, 0, self._paths)] if self._root else children(self._paths, 0)[::-1]
        )
        while pending:
            nodes.append(node := pending.pop())
            if node.step:
                if not self._inverted:
                    node.own = sum([n for path, _, n in node.paths if len(path) == node.depth + 1])
                pending += children(node.paths, node.depth + 1)[::-1]
            node.paths = []
        return nodes

    def _children(
        self,
        paths: list[Weighed],
        depth: int,
        steps_of: Callable[[CallPath], Iterable[Step]],
        top: int | None,
        least: float,
    ) -> list[Node]:
        groups: dict[Step, list[Weighed]] = {}
        for weighed in paths:
            for step in dict.fromkeys(steps_of(weighed[0])):
                groups.setdefault(step, []).append(weighed)
        nodes = [Node(step, depth, own) for step, own in groups.items()]
        nodes.sort(key=lambda node: (-node.period, node.step and node.step.name))
        shown = [node for node in nodes[:top] if node.period >= least * self._period]
        if rest := nodes[len(shown) :]:
            left = {id(weighed): weighed for node in rest for weighed in node.paths}
            others = Node(None, depth, list(left.values()), len(rest))
            if others.period >= least * self._period:
                shown.append(others)
        for node in shown:
            node.is_first, node.is_last = node is shown[0], node is shown[-1]
        return shown
