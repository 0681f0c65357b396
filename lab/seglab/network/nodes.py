"""Mininet's classes, made to leave the machine alone and to start quickly."""

import warnings
from typing import Any

from seglab import tools
from seglab.errors import Failure

if not tools.find_mininet():
    raise Failure(f"Mininet is not installed; {tools.advice('mnexec')}")
with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it imports distutils, and has old escapes in its strings
    from mininet import link, net, node


Net = net.Mininet
Net.inited = True  # or Mininet.init would raise the whole machine's limits


class Host(node.Host):
    def startShell(self, mnopts: str | None = None) -> None:
        super().startShell("-d")  # without -c, which closes every possible descriptor one by one


class Switch(node.Switch):
    """A place for a switch's interfaces. Its shell starts when someone types a command for it."""

    def __init__(self, name: str, **options: Any) -> None:
        node.Node.__init__(self, name, **options)  # Switch's own wants a shell, for an OpenFlow control interface

    def startShell(self, mnopts: str | None = None) -> None:
        pass

    def cmd(self, *arguments: Any, **options: Any) -> Any:
        self._need_shell()
        return super().cmd(*arguments, **options)

    def sendCmd(self, *arguments: Any, **options: Any) -> None:
        self._need_shell()
        super().sendCmd(*arguments, **options)

    def _need_shell(self) -> None:
        if not self.shell:
            super().startShell("-d")


class Interface(link.Intf):
    def config(self, **_: Any) -> None:
        """Interfaces are set up together, in batches."""


class Cable(link.Link):
    @classmethod
    def makeIntfPair(cls, *_: Any, **__: Any) -> None:
        """Links are made together, in one batch."""
