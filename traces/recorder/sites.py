"""The servers' names and addresses. Every address is one that is reserved for documentation."""

# One address and port for seven classes: only lengths tell them apart.
FRONT = "198.51.100.10"
# One class of service each: the header tells.
PHONE, RESOLVER, SHELL, BROKER = "198.51.100.20", "198.51.100.53", "198.51.100.130", "198.51.100.200"
INTRANET, MIRROR, BACKUP = "198.51.100.80", "198.51.100.40", "198.51.100.170"

SHARED = {"cdn.example": FRONT}
WEB = {"www.news.example": FRONT, "shop.example": FRONT, "wiki.campus.example": INTRANET} | SHARED
VIDEO = {"video.example": FRONT, "live.sport.example": FRONT, "lectures.campus.example": INTRANET} | SHARED
DOWNLOAD = {"files.example": FRONT, "dl.games.example": FRONT, "mirror.campus.example": MIRROR} | SHARED
UPLOAD = {"files.example": FRONT, "photos.cloud.example": FRONT, "vault.campus.example": BACKUP}
MQTT_OVER_TLS, DNS_OVER_TLS = "mqtt.example", "dns.example"

NAMES = WEB | VIDEO | DOWNLOAD | UPLOAD | {MQTT_OVER_TLS: FRONT, DNS_OVER_TLS: FRONT}
ADDRESSES = (FRONT, PHONE, RESOLVER, SHELL, BROKER, INTRANET, MIRROR, BACKUP)
