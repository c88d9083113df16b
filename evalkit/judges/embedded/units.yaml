# For each thing that can be measured: the ways to write a unit, in lower case, and its size in a common unit.
share:
  "%, ％, percent, per cent, 百分之": 0.01
length:
  mm, millimetres, millimeters, 毫米: 0.001
  cm, centimetres, centimeters, 厘米: 0.01
  m, metre, metres, meter, meters, 米: 1
  km, kilometre, kilometres, kilometer, kilometers, 公里, 千米: 1000
  inch, inches, 英寸: 0.0254
  ft, foot, feet, 英尺: 0.3048
  yard, yards: 0.9144
  mi, mile, miles, 英里: 1609.344
speed:
  km/h, kph: 1
  mph: 1.609344
mass:
  mcg, micrograms, 微克: 0.000001
  mg, milligrams, 毫克: 0.001
  g, gram, grams, 克: 1
  kg, kilogram, kilograms, kilos, 公斤, 千克: 1000
  oz, ounce, ounces: 28.3495
  lb, lbs, pound, pounds, 磅: 453.592
  斤: 500
volume:
  ml, millilitres, milliliters, 毫升: 0.001
  l, litre, litres, liter, liters, 升: 1
  gallon, gallons: 3.78541
time:
  ms, milliseconds, 毫秒: 0.001
  sec, second, seconds, 秒: 1
  min, mins, minute, minutes, 分钟: 60
  h, hr, hrs, hour, hours, 小时, 个小时: 3600
  day, days, 天, 个工作日: 86400
  week, weeks, 周, 个星期: 604800
  month, months, 个月: 2629800
  year, years, 年: 31557600
data:
  kb, kilobytes: 0.001
  mb, megabytes: 1
  gb, gigabytes: 1000
  tb, terabytes: 1000000
# These have no fixed ratio to one another.
celsius:
  °c, ℃, degrees celsius, 摄氏度: 1
fahrenheit:
  °f, degrees fahrenheit, 华氏度: 1
dollars:
  $, usd, dollar, dollars, 美元: 1
  cents: 0.01
euros:
  €, eur, euro, euros, 欧元: 1
sterling:
  £, gbp, 英镑: 1
yuan:
  ¥, cny, rmb, yuan, 元, 块钱: 1
