"""Runs each command of docs/data-sets.md on a small copy of the data set's layout."""

import re
import shlex
from pathlib import Path

import pytest

from made_up_captures import START, one_flow, pcap
from seglab import cli

PAGE = Path(__file__).parents[2] / "docs" / "data-sets.md"
COMMANDS = {re.search(r"out=(\S+)", line)[1]: line for line in re.findall(r"^seglab (.*)", PAGE.read_text(), re.M)}
ONE = pcap(one_flow(packets=5))
MIXED = pcap(one_flow(1000, packets=5) + one_flow(1001, at=1, packets=6) + one_flow(1002, at=2, packets=2))
LATER = pcap(one_flow(1000, at=16_200, packets=5))


def bot_iot(protocol, port, at, labels):
    start = f"7,{START + at}.000311,e,{protocol},10.0.0.1,{port},10.0.0.2,80,5,300,RST,{START + at}.04,9,0.04"
    return f"{start},0,0,,,0,0,0,,,,,3,2,180,120,100,50,50,{labels}\n"


def ton_iot(port, at, rest):
    return f"{START + at},10.0.0.1,{port},10.0.0.2,80,tcp,{rest}\n"


FILES = {
    "Bot-IoT/PCAPs/DDoS/DDoS_HTTP/a.pcap": MIXED,
    "Bot-IoT/PCAPs/Theft/Keylogging/b.pcap": LATER,
    "Bot-IoT/Dataset/UNSW_2018_IoT_Botnet_Dataset_1.csv": bot_iot("tcp", 1000, 0, "1,DDoS,HTTP")
    + bot_iot("arp", "", 0, "0,Normal,Normal")
    + bot_iot("icmp", "0x0303", 0, "1,DDoS,UDP")
    + bot_iot("tcp", 1001, 1, "0,Normal,Normal"),
    "Bot-IoT/Dataset/UNSW_2018_IoT_Botnet_Dataset_2.csv": bot_iot("tcp", 1000, 16_200, '1,"Theft","Keylogging"'),
    "Bot-IoT/Dataset/UNSW_2018_IoT_Botnet_Dataset_Feature_Names.csv": (
        "pkSeqID,stime,flgs,proto,saddr,sport,daddr,dport,pkts,bytes,state,ltime,seq,dur,mean,stddev,smac,dmac,sum,"
        "min,max,soui,doui,sco,dco,spkts,dpkts,sbytes,dbytes,rate,srate,drate,attack,category,subcategory \n"
    ),
    "TON_IoT/Raw_datasets/network_data/attack/ddos/a.pcap": MIXED,
    "TON_IoT/Raw_datasets/network_data/normal/b.pcap": LATER,
    "TON_IoT/Processed_datasets/Processed_Network_dataset/Network_dataset_1.csv": (
        "ts,src_ip,src_port,dst_ip,dst_port,proto,service,duration,label,type\n"
        + ton_iot(1000, 0, "http,0.04,1,ddos")
        + ton_iot(1001, 1, "-,0.05,0,normal")
        + ton_iot(1000, 16_200, "-,4e-02,0,normal")
    ),
    "TON_IoT/SecurityEvents_Network_datasets/GroundTruth_Network_1.csv": (
        "ts,src_ip,src_port,dst_ip,dst_port,proto,type\n" + ton_iot(1000, 0, "ddos")
    ),
    "CipherSpectrum/chacha20/a.org/traffic_2024-02-19_a.org_chacha20_firefox_7.pcap.TCP_10-0-0-1_1000.pcap": ONE,
    "CipherSpectrum/mix/mix/a.org/traffic_2024-02-19_a.org_aes-128_firefox_1.pcap.TCP_10-0-0-1_1000.pcap": ONE,
    "CipherSpectrum/mix/mix/b.org/traffic_2024-02-19_b.org_aes-128_firefox_1.pcap.TCP_10-0-0-1_1000.pcap": ONE,
    "VisQUIC/a.com/https:__a.com_jobs_/https:__a.com_jobs_-00250_quic_anonymized_filtered.pcap": ONE,
    "VisQUIC/a.com/https:__a.com_jobs_/https:__a.com_jobs_-00250.key": "CLIENT_TRAFFIC_SECRET_0",
    "VisQUIC/b.com/https:__b.com_/https:__b.com_-00250_quic_anonymized_filtered.pcap": ONE,
    "ISCX/Tor/FILE-TRANSFER_gate_SFTP_filetransfer.pcap": ONE,
    "ISCX/VPN/gmailchat1.pcapng": ONE,
    "ISCX/VPN/netflix1.pcap": ONE,
    "ISCX/VPN/vpn_email2a.pcap": ONE,
    "ISCX/VPN/vpn_skype_audio1.pcap": ONE,
    "CIC-IDS2017/PCAPs/Monday.pcap": MIXED + LATER[24:],
    "CIC-IDS2017/TrafficLabelling/Monday.pcap_ISCX.csv": (
        b"Flow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol,"
        b" Timestamp, Flow Duration, Label\n"
        b"x,10.0.0.1,1000,10.0.0.2,80,6,4/6/2018 6:00,40000,BENIGN\n"
        b"x,10.0.0.2,80,10.0.0.1,1001,6,4/6/2018 6:00,-1,BENIGN\n"
        b"x,10.0.0.1,1000,10.0.0.2,80,6,4/6/2018 10:30,40000,Web Attack \x96 XSS\n,,,,,,,,\n"
    ),
}
LABELS = {
    "bot-iot.parquet": ["DDoS", "Normal", "Theft"],
    "bot-iot-fine.parquet": ["HTTP", "Normal", None, "Keylogging"],
    "bot-iot-folders.parquet": ["DDoS", "DDoS", "Theft"],
    "ton-iot.parquet": ["ddos", "normal", "normal"],
    "ton-iot-truth.parquet": ["ddos", "normal", "normal"],
    "cipherspectrum-mix.parquet": ["a.org", "b.org"],
    "cipherspectrum.parquet": ["a.org", "a.org", "b.org"],
    "visquic.parquet": ["a.com", "b.com"],
    "iscx.parquet": ["tolerant", "sensitive", "moderate", "tolerant", "sensitive"],
    "cic.parquet": ["BENIGN", "BENIGN", None, "Web Attack \N{EN DASH} XSS"],
}


@pytest.mark.parametrize("out", COMMANDS | LABELS)
def test_recipe(out, write, read, tmp_path, monkeypatch):
    for name, content in FILES.items():
        write(name, content)
    monkeypatch.chdir(tmp_path)
    assert cli.main(shlex.split(COMMANDS[out])) == 0
    assert read(Path(out), "label") == LABELS[out]
