# Nine gauges of the U.S. Geological Survey: three on natural rivers, three below dams and three in cities.
# Water temperature and discharge come from USGS and the weather from Open-Meteo. Neither needs credentials.
# Open-Meteo's free service is for non-commercial use, and its rate limit holds the first build up a few minutes.
name: us-rivers
title: Nine rivers of the United States
sources:
  - {kind: usgs, start: 2016-10-01}
  - {kind: open_meteo, start: 2016-10-01}
models: [persistence, air2stream, ridge, ensemble]
schemes: [no_discharge, with_discharge]
stations:
  - station: south-santiam
    name: South Santiam River below Cascadia, OR
    group: natural
    labels: {usgs_site: "14185000"}
    latitude: 44.3918
    longitude: -122.4976
    timezone: America/Los_Angeles
  - station: red-river
    name: Red River near Morgan, WI
    group: natural
    labels: {usgs_site: "04077630"}
    latitude: 44.898
    longitude: -88.8443
    timezone: America/Chicago
  - station: hiwassee
    name: Hiwassee River near Hiawassee, GA
    group: natural
    labels: {usgs_site: "03544970"}
    latitude: 34.884
    longitude: -83.7216
    timezone: America/New_York
  - station: fall-creek
    name: Fall Creek below Winberry Creek, OR
    group: regulated
    labels: {usgs_site: "14151000"}
    latitude: 43.9443
    longitude: -122.7748
    timezone: America/Los_Angeles
  - station: hale-eddy
    name: West Branch Delaware River at Hale Eddy, NY
    group: regulated
    labels: {usgs_site: "01426500"}
    latitude: 42.0031
    longitude: -75.3835
    timezone: America/New_York
  - station: buford-dam
    name: Chattahoochee River at Buford Dam, GA
    group: regulated
    labels: {usgs_site: "02334430"}
    latitude: 34.1569
    longitude: -84.0789
    timezone: America/New_York
  - station: peachtree
    name: Peachtree Creek at Atlanta, GA
    group: urban
    labels: {usgs_site: "02336300"}
    latitude: 33.8194
    longitude: -84.4078
    timezone: America/New_York
  - station: johnson-creek
    name: Johnson Creek at Sycamore, OR
    group: urban
    labels: {usgs_site: "14211500"}
    latitude: 45.4776
    longitude: -122.5079
    timezone: America/Los_Angeles
  - station: village-creek
    name: Village Creek at Ensley, AL
    group: urban
    labels: {usgs_site: "02458450"}
    latitude: 33.5176
    longitude: -86.8792
    timezone: America/Chicago
