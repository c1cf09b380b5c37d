"""Searches of a directed graph, which is a list of each node's successors. Node 0 is the entry."""

from __future__ import annotations

from bisect import bisect_right

Successors = list[list[int]]

_MAX_SEARCH = 200  # edges


def visit(successors: Successors, start: int, reached: bytearray) -> list[int]:
    """Marks and returns the nodes that are newly reached from one, nearest first."""
    reached[start] = True
    found = [start]
    for node in found:
        for target in successors[node]:
            if not reached[target]:
                reached[target] = True
                found.append(target)
    return found


class ForwardPaths:
    """The paths of a graph that take no back edge."""

    def __init__(self, successors: Successors) -> None:
        self.headers: set[int] = set()  #: The targets of back edges.
        self._sources: list[list[int]] = [[] for _ in successors]
        unseen, on_path = -2, -1
        #: Each node's, in postorder. So they fall along a path.
        self.ranks = ranks = [unseen] * len(successors)
        count = 0
        for root in range(len(successors)):
            if ranks[root] != unseen:
                continue
            ranks[root] = on_path
            path = [(root, iter(successors[root]))]
            while path:
                node, edges = path[-1]
                for target in edges:
                    if ranks[target] == on_path:
                        self.headers.add(target)
                        continue
                    self._sources[target].append(node)
                    if ranks[target] == unseen:
                        ranks[target] = on_path
                        path.append((target, iter(successors[target])))
                        break
                else:
                    path.pop()
                    ranks[node] = count
                    count += 1

    def may_lead(self, start: int, goal: int) -> bool:
        """A search that gets too long says yes."""
        found, seen, edges = [goal], {goal}, 0
        for node in found:
            edges += len(self._sources[node])
            if node == start or edges > _MAX_SEARCH:
                return True
            for source in self._sources[node]:
                if self.ranks[source] <= self.ranks[start] and source not in seen:
                    seen.add(source)
                    found.append(source)
        return False


def nest(successors: Successors) -> tuple[dict[int, list[int]], dict[int, list[int]]]:
    """For each header, inner ones first: its loop's other nodes, and its back edges' sources.

    An inner loop is listed among the outer one's nodes by its header alone. A loop with one entry
    is the natural loop; one with several is headed by the entry that is found first. This is
    Havlak's method, with Ramalingam's change that keeps it almost linear.
    """
    size = len(successors)
    numbers = [0] * size  # in preorder, from 1
    is_on_path = bytearray(size)
    merged_into = list(range(size))
    predecessors: list[list[int]] = [[] for _ in range(size)]
    # Edges to finished nodes, by the nearest common ancestor of their ends. Only loops headed by
    # that node or one above it can hold such an edge, so it is left out until then.
    postponed: dict[int, list[tuple[int, int]]] = {}
    latches: dict[int, list[int]] = {}
    members: dict[int, list[int]] = {}

    def outermost(node: int) -> int:
        while (above := merged_into[node]) != node:
            merged_into[node] = merged_into[above]
            node = above
        return node

    def collect(header: int) -> list[int]:
        found: list[int] = []
        waiting = list(latches[header])
        while waiting:
            if (node := outermost(waiting.pop())) != header:
                merged_into[node] = header
                found.append(node)
                waiting += predecessors[node]
        return found

    count = 0
    for root in range(size):
        if numbers[root]:
            continue
        numbers[root] = count = count + 1
        is_on_path[root] = True
        path, path_numbers, edges = [root], [count], [iter(successors[root])]
        while path:
            node = path[-1]
            for target in edges[-1]:
                if not numbers[target]:
                    numbers[target] = count = count + 1
                    is_on_path[target] = True
                    predecessors[target].append(node)
                    path.append(target)
                    path_numbers.append(count)
                    edges.append(iter(successors[target]))
                    break
                if is_on_path[target]:
                    latches.setdefault(target, []).append(node)
                elif depth := bisect_right(path_numbers, numbers[target]):
                    postponed.setdefault(path[depth - 1], []).append((node, target))
            else:
                for source, target in postponed.pop(node, ()):
                    predecessors[outermost(target)].append(source)
                if node in latches:
                    members[node] = collect(node)
                is_on_path[node] = False
                del path[-1], path_numbers[-1], edges[-1]
    return members, latches
