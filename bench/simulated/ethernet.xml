<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- Gigabit Ethernet through one switch that is never the bottleneck. -->
<platform version="4.1">
  <config>
    <!-- The processor's time for each send and each receive. -->
    <prop id="smpi/os" value="0:3e-6:0"/>
    <prop id="smpi/ois" value="0:3e-6:0"/>
    <prop id="smpi/or" value="0:3e-6:0"/>
  </config>
  <cluster id="ethernet" prefix="host-" suffix="" radical="0-1023" speed="1Gf"
           bw="1Gbps" lat="12us" sharing_policy="SPLITDUPLEX"
           loopback_bw="1000Gbps" loopback_lat="0"/>
</platform>
