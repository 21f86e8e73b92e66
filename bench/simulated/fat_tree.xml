<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 32 leaf switches of 32 hosts, each linked to all of 32 spines: full bisection. -->
<platform version="4.1">
  <config>
    <!-- The processor's time for each send and each receive. -->
    <prop id="smpi/os" value="0:2e-7:0"/>
    <prop id="smpi/ois" value="0:2e-7:0"/>
    <prop id="smpi/or" value="0:2e-7:0"/>
  </config>
  <cluster id="fat_tree" prefix="host-" suffix="" radical="0-1023" speed="1Gf"
           bw="100Gbps" lat="0.3us" sharing_policy="SPLITDUPLEX"
           loopback_bw="1000Gbps" loopback_lat="0"
           topology="FAT_TREE" topo_parameters="2;32,32;1,32;1,1"/>
</platform>
